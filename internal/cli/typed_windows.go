package cli

// wasTyped cannot tell a typed command from a script's here.
func wasTyped() bool { return false }
