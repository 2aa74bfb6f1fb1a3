from evalsite.cli import main

main(prog_name="evalsite")
