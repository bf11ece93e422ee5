"""A whole site in one file, which either kind of database can load.

The file is gzipped JSON Lines. The first line names the migrations that the site had; each table is then an
object with its columns, followed by one list for each row. Tables are read and written as those migrations
describe them, so no model needs code here and a later version can still load the file.
"""
