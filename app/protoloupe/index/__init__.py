"""Indexes over bytes: where each field, record or packed number lies, with no schema."""
