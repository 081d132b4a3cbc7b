"""The manuscript, its supplement and the workbook, which are drawn from the page's blocks."""
