"""Which Python tests a change can affect, by what each one reached in an earlier run."""
