import sys


def main() -> None:
    try:
        from tfstats import cli  # here, since Ctrl-C can come during its imports

        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
