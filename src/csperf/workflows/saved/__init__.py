"""Opens saved results, ours and other tools', and the commands that start from one."""
