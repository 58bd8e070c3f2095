"""Loading a user's schemas: finding, compiling, linking and caching them."""
