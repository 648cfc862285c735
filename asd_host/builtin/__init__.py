"""The components of the default manifest. They use the public API only, as any plugin does."""
