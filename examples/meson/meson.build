project('products', 'c')
products = shared_library('products', 'products.c')
executable('check', 'check.c', link_with: products)
