"""Loop models: variational autoencoders of stacks. `base.LoopModel` is their interface."""
