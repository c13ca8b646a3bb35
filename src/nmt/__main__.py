from nmt.command import main

raise SystemExit(main())
