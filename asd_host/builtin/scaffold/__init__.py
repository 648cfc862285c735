"""`asd-host new-plugin`, which writes a plugin's package from the templates."""
