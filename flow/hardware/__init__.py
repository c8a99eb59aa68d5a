"""What both schedules share: the RTL library, the shell, resources and Yosys."""
