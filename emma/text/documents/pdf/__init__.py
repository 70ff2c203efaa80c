"""PDF files. PDFium says where each character and rule is drawn, and the layout is worked out from that."""
