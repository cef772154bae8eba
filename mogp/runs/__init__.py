"""Jobs, the workers that do them, and the folders that let a broken run carry on."""
