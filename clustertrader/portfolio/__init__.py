"""From a signal's weights to an account's targets: the steps, and the `Decider` that runs them."""
