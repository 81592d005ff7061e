<?xml version="1.0"?>
<!-- Report on a shop's orders, week by week: sales by kind, the best customers' invoices, and the notes' commonest words. -->
<xsl:stylesheet version="3.0" expand-text="yes" exclude-result-prefixes="#all"
    xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:shop="urn:shop">
  <xsl:output method="html" indent="yes"/>
  <xsl:key name="product" match="product" use="@id"/>
  <xsl:variable name="shop" select="/"/>

  <xsl:function name="shop:cost" as="xs:decimal">
    <xsl:param name="items" as="element(item)*"/>
    <xsl:sequence select="sum($items ! (xs:integer(@count) * xs:decimal(key('product', @product, $shop)/@price)))"/>
  </xsl:function>

  <xsl:template match="/">
    <html><body><xsl:apply-templates select="shop/week ! document(@file)/orders"/></body></html>
  </xsl:template>

  <xsl:template match="orders">
    <h1>Week {position()}</h1>
    <table class="kinds">
      <xsl:for-each-group select="order/item" group-by="key('product', @product, $shop)/@kind">
        <xsl:sort select="current-grouping-key()"/>
        <tr><td>{current-grouping-key()}</td><td>{format-number(shop:cost(current-group()), '#,##0.00')}</td></tr>
      </xsl:for-each-group>
    </table>
    <xsl:for-each-group select="order" group-by="@customer">
      <xsl:sort select="shop:cost(current-group()/item)" order="descending"/>
      <xsl:if test="position() le 50">
        <h2>{current-grouping-key()}</h2>
        <ul><xsl:apply-templates select="current-group()/item"/></ul>
      </xsl:if>
    </xsl:for-each-group>
    <ol>
      <xsl:for-each-group select="order/note ! tokenize(lower-case(.), '[^a-z]+')[.]" group-by=".">
        <xsl:sort select="count(current-group())" order="descending"/>
        <xsl:if test="position() le 20"><li>{.}: {count(current-group())}</li></xsl:if>
      </xsl:for-each-group>
    </ol>
  </xsl:template>

  <xsl:template match="item">
    <li>{@count} of {replace(key('product', @product, $shop), '^((\w+ ){3}).*', '$1')}at {shop:cost(.)}</li>
  </xsl:template>
</xsl:stylesheet>
