from steadystack.cli.main import main

main()
