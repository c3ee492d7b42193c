from hacfg.cli import main

raise SystemExit(main())
