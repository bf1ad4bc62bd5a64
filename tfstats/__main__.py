from tfstats.cli import main

main()
