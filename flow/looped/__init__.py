"""The looped schedule: one engine, which a program takes through the layers in turn."""
