"""Training losses. Each term gives one value a window of the batch; `objective` weighs and adds them."""
