"""Made-up catalogs in the shapes that shops export."""
# ruff: noqa: E501

TSV = """id\ttitle\tlink\timage link\tprice\tsale_price\tsale_price_effective_date\tavailability\tproduct_type\tsku
pan\t12" pan\thttps://shop.test/pan\tp.jpg\t1,200.00 USD\t999.00 USD\t2020-01-01T00:00-0800/2999-01-01T00:00Z\tin stock\tHome>Pots, Pans & Lids\tX1
lid\tLid\thttps://shop.test/lid\tl.jpg\t8.00 USD\t5.00 USD\t2020-01-01T00:00Z/2020-02-01T00:00Z\tout_of_stock\tHome > Lids,Sale > Small\tX2
"""

_PAN = """<g:id>pan</g:id><title><![CDATA[12" pan]]></title><g:image_link>p.jpg</g:image_link><g:sku>X1</g:sku>
<g:price>1200.00 USD</g:price><g:sale_price>999.00 USD</g:sale_price><g:availability>in_stock</g:availability>
<g:product_type>Home &gt; Pots, Pans &amp; Lids</g:product_type>"""
_LID = """<g:id>lid</g:id><g:title>Lid</g:title><g:image_link>l.jpg</g:image_link><g:sku>X2</g:sku>
<g:price>8 USD</g:price><g:availability>out of stock</g:availability>
<g:product_type>Home > Lids</g:product_type><g:product_type>Sale > Small</g:product_type>"""
_G = 'xmlns:g="http://base.google.com/ns/1.0"'

RSS = f"""<?xml version="1.0"?>
<rss version="2.0" {_G}><channel><title>A shop</title><link>https://shop.test</link>
<item>{_PAN}<link>https://shop.test/pan</link></item>
<item>{_LID}<link>https://shop.test/lid</link></item>
</channel></rss>
"""
ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom" {_G}><title>A shop</title><id>urn:shop</id>
<entry>{_PAN}<id>urn:1</id><link href="https://shop.test/pan"/></entry>
<entry>{_LID}<link rel="edit" href="/no"/><link href="https://shop.test/lid"/></entry>
</feed>
"""

SHOPIFY = """Handle,Title,Body (HTML),Vendor,Type,Tags,Published,Option1 Name,Option1 Value,Variant SKU,\
Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy,Variant Price,Image Src,Cost per item,Status
boot,Boot,"<style>p {}</style><p>Dry <i>feet</i>,</p>
<p>all &amp; day</p>",Acme,Shoes,"rain, mud",true,Size,Small,'007,shopify,0,continue,50.00,b.jpg,20,active
boot,,,,,,,,Large,,shopify,-1,deny,55.00,,,
boot,,,,,,,,,,,,,,b2.jpg,,
sock,Sock,,Acme,,,true,Title,Default Title,,,0,deny,4.00,,,active
cap,Cap,,Acme,,,false,Title,Default Title,C1,shopify,3,deny,9.00,,,active
"""

WOOCOMMERCE = """ID,Type,SKU,Name,Published,Visibility in catalog,Description,Date sale price ends,In stock?,\
Sale price,Regular price,Categories,Images,Parent,Attribute 1 name,Attribute 1 value(s)
8,"variation, virtual",,Pot - Red,1,visible,,2020-01-01 23:59:59,backorder,"3,50","4,50",,,id:7,Colour,Red
7,variable,,Pot,1,visible,Deep.\\nWide.,,1,,,"Pots\\, Pans &amp; Lids, Home > Sale","a.jpg, b.jpg",,Colour,"Red, Blue"
9,variable,jar,Jar,1,search,,,1,,,,,,,
10,variation,jar-s,Jar - S,1,visible,,,1,,2,,,jar,,
11,simple,tray,Tray,'-1,visible,,,1,1,2,,,,,
"""
