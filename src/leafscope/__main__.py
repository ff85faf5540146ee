from leafscope.cli.main import main

main()
