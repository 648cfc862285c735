from asd_host.cli import main

main(prog_name="asd-host")
