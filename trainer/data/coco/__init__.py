"""COCO JSON: data sets of boxes, masks and joints, and results."""
