from checkout import import_checkout

import_checkout()
