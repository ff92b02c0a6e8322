"""Working out a project's checks and set-up from its own files, with `toolchains.toml`."""
