"""`python -m mogp`"""

from mogp.cli import main

if __name__ == "__main__":
    main()
