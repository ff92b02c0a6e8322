import os

if os.environ.get("LIKE_A_MAC"):  # before Onward is imported, as it looks for /proc then
    from tests.rig import mac

    mac.turn_linux_off()
