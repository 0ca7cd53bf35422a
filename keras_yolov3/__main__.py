from keras_yolov3.cli.main import main

raise SystemExit(main())
