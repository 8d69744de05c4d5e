"""What this machine has and can do: its devices, toolchains and ceilings."""
