from emma.cli.main import main

main()
