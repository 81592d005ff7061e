"""The built-in inputs. A function fills a folder, and its `scale` multiplies the work that the input asks for."""
