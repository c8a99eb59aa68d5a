"""The dataflow schedule: a hardware unit for every layer, all on chip."""
