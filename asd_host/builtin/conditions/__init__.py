"""A machine's condition over time, from the readings of its clips. Only this has memory."""
