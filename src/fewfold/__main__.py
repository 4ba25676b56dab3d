"""`python -m fewfold`."""

from fewfold.cli import main

if __name__ == "__main__":
    main()
