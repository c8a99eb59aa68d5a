"""The dataflow schedule: a hardware unit for every unit, all on chip."""
