"""What a training run reads and stores: its configuration, checkpoints, policies and exports."""
