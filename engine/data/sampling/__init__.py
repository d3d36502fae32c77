"""From raw rows to evenly sampled stretches, keeping track of what each sample has seen."""
