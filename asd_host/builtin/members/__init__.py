"""The components of the default manifest, and the other fusers. They use the public API only."""
