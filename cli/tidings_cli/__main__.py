from tidings_cli.main import main

main()
