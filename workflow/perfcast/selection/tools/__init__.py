"""The files that benchmark tools write, as selection problems. `recognition.TOOLS` lists the tools."""
