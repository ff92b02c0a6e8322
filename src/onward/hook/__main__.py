"""Runs the hook where its script is not beside Python, as after `pip install --user`."""

from onward.hook.main import main

main()
