"""The service that stores each room's lines once and passes them on."""
