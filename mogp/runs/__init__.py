"""Jobs, the workers that run them, and the folders that let an interrupted run resume."""
