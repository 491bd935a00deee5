"""One file for each agent runtime. To add one, write its file and list it in `base.RUNTIMES`."""
