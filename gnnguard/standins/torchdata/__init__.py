"""The parts of torchdata 0.7 that GraphBolt uses."""
