<!-- Apicurio's POMs name other repositories than Maven Central, which are not to be asked. -->
<settings>
  <mirrors>
    <mirror><id>none</id><mirrorOf>*,!central</mirrorOf><url>file:///dev/null</url></mirror>
  </mirrors>
</settings>
