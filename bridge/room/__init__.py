"""One room as the background process serves it, and the tasks that run beside it."""
