"""What a torch.Generator must do, and the checks that hold a backend to it."""
