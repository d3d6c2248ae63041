from deepnode.cli import main

main()
