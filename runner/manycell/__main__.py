from manycell.cli import main

main()
