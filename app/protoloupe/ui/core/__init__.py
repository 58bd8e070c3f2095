"""What every feature of the window builds on: sessions, jobs, actions and the workspace."""
